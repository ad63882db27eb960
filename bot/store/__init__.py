"""Storage only: the schema, its migrations, and each query once for SQLite and PostgreSQL."""
