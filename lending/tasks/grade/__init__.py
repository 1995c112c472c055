"""Which grade, and so which rate?"""
