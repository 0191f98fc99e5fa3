from bench.jobs import kmeans, silhouette

JOBS = {job.name: job for module in (kmeans, silhouette) for job in module.JOBS}
