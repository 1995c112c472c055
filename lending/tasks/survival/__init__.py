"""When will this loan default or prepay, and what will it return?"""
