"""The default method: a penalised likelihood search over each individual's DAG."""
