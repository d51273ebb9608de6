"""The arithmetic of generalised linear models (McCullagh and Nelder 1989)."""
