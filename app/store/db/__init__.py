"""The databases: connections, transactions, tables and migrations."""
