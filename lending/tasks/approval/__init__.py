"""Will this application become a loan?"""
