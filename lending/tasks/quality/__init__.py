"""Will this loan default?"""
