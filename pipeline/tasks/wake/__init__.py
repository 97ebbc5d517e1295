"""A wake word: a model that listens all day, and is judged by its misses at a rate of false alarms."""
