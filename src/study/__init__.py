"""The benchmark: panels, tasks, draws, fits, scores, rankings and claims."""
