"""The shape of every request and result, each declared once. Attribute docstrings become the OpenAPI text."""
