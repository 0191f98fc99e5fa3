from bench.jobs import density, describe, hierarchy, kmeans, medoids, mixtures, silhouette

JOBS = {
    job.name: job
    for module in (kmeans, silhouette, medoids, hierarchy, mixtures, density, describe)
    for job in module.JOBS
}
