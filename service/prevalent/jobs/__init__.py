"""Training as durable jobs: a queue in the database, workers that take from it, and their children."""
