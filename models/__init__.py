"""The database: column declarations, tables, and bulk transfer in and out of them."""
