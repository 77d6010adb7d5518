"""Work budgets, progress, threads, processes and the cluster: the only place that starts any."""
