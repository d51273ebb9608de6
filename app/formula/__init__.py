"""R's formula language, as data: text, then a tree, then terms, then a design learnt from a table."""
