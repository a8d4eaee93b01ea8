/* The plans of --expect, and the findings that compare a fabric with them. */
#include "harness.h"
#include "ibtop/source/site_files.h"

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    struct diagnosis_rules rules = default_rules;
    const char *path = fuzz_file(input), *const paths[] = {path, path};
    if (!read_plans(paths, 2, &rules.expected, &rules.named_plan, &error)) {
        fuzz_require_printable(error.text);
        return;
    }
    struct analysis analysis = analysis_create(&rules);
    analysis_apply(&analysis, small_sample(1));
    analysis_apply(&analysis, small_sample(2));
    analysis_finish(&analysis);
    rules_free(&rules);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("vendid=0x2c9\nswitchguid=0xa1(a1)\n"
                   "Switch\t4 \"S-00000000000000a1\"\t# \"MF0;leaf:MQM8700/U1\" port 0 lid 1\n"
                   "[1]\t\"H-00000000000000b1\"[1](b1) \t# \"gpu-01 mlx5_0\" lid 4 4xHDR\n"
                   "[3]\t\"H-00000000000000b2\"[1](b2) \t# \"gpu-02 mlx5_0\" lid 5 4xNDR\n"
                   "[4]\t\"S-00000000000000a2\"[9]\t# \"spine\" lid 2 2xFDR10\n\n"
                   "Ca\t1 \"H-00000000000000b1\"\t# \"gpu-01 mlx5_0\"\n"
                   "[1](b1) \t\"S-00000000000000a1\"[1]\t# lid 4 lmc 0 \"leaf\" lid 1 4xHDR\n");
    fuzz_text_seed("Pod 1\nRack,U height,#Fields:StartDevice,StartPort,EndDevice,EndPort\n"
                   "A1,41,LEAF,Port 1,gpu-01,gpu-01 mlx5_0\n,,leaf,3,gpu-02,mlx5_0/1\n"
                   "\"A\n2\",U3,leaf,sw2p2,core,Blade 16_Port 2/20\n,,core,9/1,spine,\n");
    fuzz_text_seed("Host;Switch;Port\n0x00000000000000b1;leaf;2\ngpu-01;leaf;1\n");
    fuzz_text_seed("CA: gpu-01 mlx5_0:\n"
                   "0xb1 4 1[ ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 1 1[ ] \"leaf\" ( )\n"
                   "Switch: 0xa1 leaf:\n1 2[ ] ==( Down/ Polling)==> [ ] \"\" ( )\n"
                   "1 1[ ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 4 1[ ] \"gpu-01 mlx5_0\" ( )\n");
    fuzz_text_seed("0xa1 \"leaf\" 1 9[ ] ==( 4X 10.0 Gbps (FDR10) Active/ LinkUp)==> "
                   "0xa2 2 1[ ] \"spine\" ( )\n");
    fuzz_text_seed("\xef\xbb\xbf# Note\r\nRt 2 \"R-c1\"\r\n[2] \"H-d1\"[1] # \"Aggregation Node\"");
}
