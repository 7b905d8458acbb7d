"""Running the extraction in buckets of drivers, on one machine or on Spark."""
