from bench.jobs import density, hierarchy, kmeans, medoids, mixtures, silhouette

JOBS = {
    job.name: job
    for module in (kmeans, silhouette, medoids, hierarchy, mixtures, density)
    for job in module.JOBS
}
