"""What a task is and how it may change. No I/O, no clock, and nothing else of the project.

The modules here hold the parts of a task, as frozen values. `rules/` holds the inputs that change them.
"""
