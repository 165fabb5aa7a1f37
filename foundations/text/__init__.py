"""Language by rules, counts and vectors: chapter 2 and section 5.1."""
