"""Has the city changed since the model was built?"""
