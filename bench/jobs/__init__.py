from bench.jobs import hierarchy, kmeans, medoids, silhouette

JOBS = {job.name: job for module in (kmeans, silhouette, medoids, hierarchy) for job in module.JOBS}
