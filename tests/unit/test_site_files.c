/* Host lists, and the readers of thresholds, jobs and cabling. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"
#include "ibtop/source/site_files.h"
#include "support/unit.h"

static struct error error;

static const char *file_of(const char *text)
{
    return scratch_file(text, strlen(text));
}

static void append_names(void *text, const struct host_pattern *pattern)
{
    char name[HOST_NAME_SIZE];
    for (uint64_t place = 0; place < pattern->count; place++) {
        text_append(text, 512, "%s ", host_pattern_name(name, pattern, place));
        assert_true(host_pattern_matches(pattern, name));
    }
}

static void assert_expands(const char *list, const char *expected)
{
    char names[512] = "";
    assert_true(hostlist_each(list, append_names, names, &error));
    assert_string_equal(names, expected);
}

TEST(host_lists_expand_as_slurm_expands_them)
{
    assert_expands("gpu-[001-003,009],login1", "gpu-001 gpu-002 gpu-003 gpu-009 login1 ");
    assert_expands("n[8-11]", "n8 n9 n10 n11 ");
    assert_expands("n[08-10,0]", "n08 n09 n10 n0 ");
    assert_expands("r[1-2]n[3,5]-ib", "r1n3-ib r1n5-ib r2n3-ib r2n5-ib ");
    assert_expands("x1[0-1][9-10]", "x109 x1010 x119 x1110 ");
}

static void match_some(void *calls, const struct host_pattern *pattern)
{
    ++*(int *)calls;
    assert_int_equal(pattern->count, 999999999);
    assert_true(host_pattern_matches(pattern, "N007"));
    assert_true(host_pattern_matches(pattern, "n999999999"));
    static const char *const others[] = {"n7", "n0007", "n000", "n1000000000", "n007x", "n", ""};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(host_pattern_matches(pattern, others[i]));
}

TEST(a_huge_range_is_matched_with_its_padding)
{
    int calls = 0;
    assert_true(hostlist_each("n[001-999999999]", match_some, &calls, &error));
    assert_int_equal(calls, 1);
}

TEST(bad_host_lists_name_their_fault)
{
    static const char *const cases[][2] = {
        {"n[1-4", "not closed"},
        {"n1]", "has no '['"},
        {"n[]", "number must follow '['"},
        {"n[1-]", "number must follow '-'"},
        {"n[4-1]", "backwards"},
        {"n[1-99999999999999999999]", "digits"},
        {"n[1-9999999][1-9999999]", "more than"},
        {"[1][1][1][1][1][1][1][1][1]", "brackets"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(hostlist_each(cases[i][0], NULL, NULL, &error));
        assert_contains(error.text, cases[i][1]);
    }
}

TEST(thresholds_are_read_as_people_save_them)
{
    struct count limits[XMIT_WAIT + 1] = {0};
    assert_true(read_thresholds(
        file_of("\xef\xbb\xbf# site\r\nsymbolerrorcounter = 1\r\n\r\n"
                "SymbolErrorCounter\t=0x10 # later wins\r\nVL15Dropped=010\r\nPortXmitWait=0"),
        limits, &error));
    assert_int_equal(limits[SYMBOL_ERRORS].value, 16);
    assert_int_equal(limits[VL15_DROPPED].value, 8);
    assert_true(limits[XMIT_WAIT].known);
    assert_false(limits[RCV_ERRORS].known);
}

TEST(bad_thresholds_are_reported_with_their_line)
{
    static const char *const cases[][2] = {
        {"\nSymbolErrors=1", ":2: 'SymbolErrors' is not"},
        {"PortXmitData=1", "is not an error counter"},
        {"PortRcvErrors 10", "COUNTER=LIMIT"},
        {"PortRcvErrors=-1", "whole number"},
        {"PortRcvErrors=1e3", "whole number"},
        {"PortRcvErrors=", "whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(
            read_thresholds(file_of(cases[i][0]), (struct count[XMIT_WAIT + 1]){0}, &error));
        assert_contains(error.text, cases[i][1]);
    }
}

TEST(jobs_are_read_and_made_printable)
{
    struct job_list *jobs =
        read_jobs(file_of("# now\r\n7_1\tada  n[1-2] # test\r\n8 b\033ob a, b"), &error);
    assert_non_null(jobs);
    assert_int_equal(jobs->jobs.count, 2);
    assert_string_equal(jobs->jobs.items[0].hosts, "n[1-2]");
    assert_string_equal(jobs->jobs.items[1].user, "b?ob");
    job_list_release(jobs);
    assert_null(read_jobs(file_of("1 ada n1\n2 bob"), &error));
    assert_contains(error.text, ":2: expected JOB USER HOSTLIST");
}

#define LEAF \
    "Switch\t8 \"S-00000000000000a1\"\t\t# \"MF0;leaf1:MQM8700/U1\" enhanced port 0 lid 1 lmc 0\n"

static const struct topology *read_cabling(const char *path, struct error *failure)
{
    const struct topology *listed = NULL;
    struct named_plan *named = NULL;
    read_plans(&path, 1, &listed, &named, failure);
    assert_null(named);
    return listed;
}

TEST(cabling_is_read_from_either_end)
{
    const struct topology *topology = read_cabling(
        file_of("Non-Chassis Nodes\nvendid=0x2c9\nswitchguid=0xa1(a1)\n" LEAF
                "[1][ext 5]\t\"H-00000000000000b1\"[1](b1) \t\t# \"gpu1 \"4xSDR\" a\" lid 2 "
                "4xFDR10 s=4 w=2\n"
                "[2]\t\"H-00000000000000b2\"[2](b2)\n"
                "Ca\t2 \"H-00000000000000b2\"\t\t# \"gpu2 mlx5_0\"\n"
                "[2](b2) \t\"S-00000000000000a1\"[2]\t\t# lid 3 lmc 0 \"leaf1\" lid 1 2xNDR\n"),
        &error);
    assert_non_null(topology);
    const struct port *first = port_at(topology, 0), *second = port_at(topology, 1);
    assert_string_equal(node_at(topology, 0)->label, "leaf1");
    assert_string_equal(node_of_port(topology, first->peer)->name, "gpu1 \"4xSDR\" a");
    assert_true(link_rates_equal(first->rate, (struct link_rate){4, SPEED_FDR10}));
    assert_int_equal(port_at(topology, second->peer)->number, 2);
    assert_true(link_rates_equal(second->rate, (struct link_rate){2, SPEED_NDR}));
    topology_release(topology);
}

TEST(bad_cabling_names_its_fault)
{
    static const char *const cases[][2] = {
        {"# nothing", "lists no nodes"},
        {"CA: gpu1 mlx5_0:", "the text that ibnetdiscover or iblinkinfo prints"},
        {LEAF "--More--[1] \"H-b1\"[1]", ":2: this names a node"},
        {LEAF "[1] \"H-b1\"[1", ":2: expected a port number"},
        {"SW 1 1 0x00000000000000a1 4x HDR - CA 2 1 0x000000", ":1: expected a port such as"},
        {"SW 1 1 0x00000000000000a1 4x H", ":1: the line is cut short"},
        {"[1] \"H-b1\"[1]", "before any Switch"},
        {LEAF "[9] \"H-b1\"[1]", ":2: the node 0x00000000000000a1 has no port 9"},
        {LEAF "[1] \"H-b1\"[1]\n[2] \"H-b1\"[1]", ":3: port 1 of 0x00000000000000b1 is given two"},
        {LEAF "[1] \"gpu1\"[1]", "with its GUID"},
        {LEAF "[1] \"H-b1\"", "port number"},
        {LEAF LEAF, "listed twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(read_cabling(file_of(cases[i][0]), &error));
        assert_contains(error.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_lists_expand_as_slurm_expands_them),
        cmocka_unit_test(a_huge_range_is_matched_with_its_padding),
        cmocka_unit_test(bad_host_lists_name_their_fault),
        cmocka_unit_test(thresholds_are_read_as_people_save_them),
        cmocka_unit_test(bad_thresholds_are_reported_with_their_line),
        cmocka_unit_test(jobs_are_read_and_made_printable),
        cmocka_unit_test(cabling_is_read_from_either_end),
        cmocka_unit_test(bad_cabling_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
