"""`doctor --live`: tries what docs/protocols.md believes on the real services. It reports shapes, never content."""
