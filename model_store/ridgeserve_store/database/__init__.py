"""SQLite or PostgreSQL behind one interface, their tables, and the migrations that build them."""
