"""What the code declares, imports and means. `service.Code` is the way in.

Nothing is imported here, since every edit needs `syntax_check` and none of the rest.
"""
