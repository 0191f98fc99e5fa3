from bench.jobs import hierarchy, kmeans, medoids, mixtures, silhouette

JOBS = {
    job.name: job
    for module in (kmeans, silhouette, medoids, hierarchy, mixtures)
    for job in module.JOBS
}
