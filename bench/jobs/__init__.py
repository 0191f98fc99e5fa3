from bench.jobs import (
    causes,
    density,
    describe,
    hierarchy,
    kmeans,
    medoids,
    mixtures,
    networks,
    silhouette,
)

JOBS = {
    job.name: job
    for module in (
        kmeans,
        silhouette,
        medoids,
        hierarchy,
        mixtures,
        density,
        describe,
        networks,
        causes,
    )
    for job in module.JOBS
}
