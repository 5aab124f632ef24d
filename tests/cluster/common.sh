# shellcheck shell=bash
# Shared by the tests of many machines, which play the launcher themselves, whatever started them.

unset "${!OMPI_@}" "${!PMI_@}" "${!PMIX_@}" "${!SLURM_@}" MPI_LOCALNRANKS ENVIRONMENT

# Writes s.json, with three points and four results.
write_small_suite() {
    write_suite '{"name": "a", "params": {"n": [1, 2]}}' '{"name": "b", "variants": {"x": {}, "y": {}}}'
}
