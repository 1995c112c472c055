"""What the API takes for Lending Club besides the values that a model has seen: its files spell them in many ways."""

ANY_TEXT = ("purpose", "home_ownership")
SPELLINGS = {
    "verification": tuple(
        spelling
        for words in ("Verified", "Source Verified", "Not Verified")
        for spelling in (words, words.upper().replace(" ", "_"), words.lower().replace(" ", "_"))
    )
}
# These routes need every input of their model, and pass over any other field.
FIXED_INPUTS = ("approval",)
