"""How results look to a person. Stored text passes through `text.safe` on its way in."""
