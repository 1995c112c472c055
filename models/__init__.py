"""The database: its tables, and bulk transfer in and out of them."""
