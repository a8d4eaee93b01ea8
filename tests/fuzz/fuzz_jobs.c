/* The lines of --jobs and of squeue, and the matching of their hosts to the fabric's. */
#include "harness.h"
#include "ibtop/source/site_files.h"

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    const struct job_list *jobs = read_jobs(fuzz_file(input), &error);
    if (!jobs) {
        fuzz_require_printable(error.text);
        return;
    }
    struct analysis analysis = analysis_create(NULL);
    for (unsigned second = 1; second <= 3; second++) {
        struct sample *sample = small_sample(second);
        job_list_assign(&sample->jobs, jobs);
        analysis_apply(&analysis, sample);
    }
    analysis_finish(&analysis);
    job_list_release(jobs);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("# running\n4711 ada gpu-[01-04,09]\n4712_3\tbo\tgpu-02,login1\r\n");
    fuzz_text_seed("1 root gpu-[01-999999999],r[1-2]n[1-8]");
}
