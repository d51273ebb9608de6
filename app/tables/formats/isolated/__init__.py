"""Readers that run in a process of their own, with a cap on its memory.

A few bytes of a workbook or a Stata file can stand for gigabytes, and their native readers ask for that memory before
anything can be checked, cannot be interrupted, and end the process if it is refused. So only a child takes that risk.
The readers import nothing of the service, which keeps their start quick.
"""
