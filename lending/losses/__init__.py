"""Expected losses on the running book, and the allowances that follow from them.

book -> hazards -> projection -> forecast, with `checks` for the model's own past errors.
"""
