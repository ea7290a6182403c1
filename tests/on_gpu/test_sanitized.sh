# compute-sanitizer's memcheck and racecheck find nothing on any code path of the built-in kernels.
command -v compute-sanitizer >/dev/null || exit 77
paths=0

# watch SPACE PROBLEM CONFIG: tune a copy of the space that tries this config alone.
watch() {
    paths=$((paths + 1))
    mkdir $paths
    cp -RL "$KTUNE_SOURCE_DIR/spaces" "$KTUNE_SOURCE_DIR/kernels" $paths
    sed -i "/^default:/,/^\$/d; /^args:/i default: {$3}" "$paths/spaces/$1.yaml"
    tune --space "$paths/spaces/$1.yaml" --problem "$2" --budget 1 --sanitize --timeout 30s \
        --jobs 2 --db $paths/db >$paths/log 2>&1 && touch $paths/clean &
}

few="block: 128, unroll: 2, items: 4"
watch reduce n=100003 "$few, fetch: ahead, pdl: true, prefetch: true"
watch reduce n=100003,type=u8 "$few, cache: streaming, finish: warp_tail"
watch reduce n=100003,type=u8,op=argmax "$few"
watch reduce n=100003,type=bf16,op=min "$few"
watch reduce n=100003,type=f16,op=argmin "$few, finish: shared"
watch reduce n=100003,type=f64,op=max "$few, gather: ticket, finish: warp_tail, pad: 1"
watch reduce n=100003,type=i64,op=argmax "$few, gather: ticket"
watch reduce n=131075,op=argmax "block: 64, blocks_per_sm: 4" # several rounds of partial results

few="block: 256, unroll: 2, items: 4"
watch histogram n=100003 "$few, copies: 32, fetch: ahead, pdl: true, prefetch: true"
watch histogram n=100003,bins=7 "width: 1"
watch histogram n=100003,type=i32,bins=100 "$few, copies: 4, pad: 1"
watch histogram n=100003,type=f32,bins=65535 "$few"
watch histogram n=100003,type=f32,bins=65536 "width: 4, pad: 1"
watch histogram n=100003,type=f32,bins=65536 "$few, table: narrow, pad: 1, zero: kernel"
watch histogram n=100003,type=u16,bins=65535 "$few, table: narrow, merge: runs, zero: kernel"
watch histogram n=100003,type=f64,bins=5000,count_bytes=8 "$few, table: global, zero: kernel"
wait

watch reduce_rows rows=1003,length=33,gap=2,op=dot "method: staged, lanes: 2"
watch reduce_rows rows=1003,length=7,op=argmin "method: tiny, lanes: 1"
watch reduce_rows rows=301,length=101,type=bf16,op=argmax "method: short, lanes: 8"
watch reduce_rows rows=3,length=50003,op=variance "method: long, gather: ticket"
watch reduce_rows rows=3,length=50003,op=logsumexp "method: long, gather: mailbox"
watch reduce_rows rows=3,length=70003,type=u8,op=min_max "method: long, gather: cluster"
watch reduce_columns outer=2,length=5003,inner=5,op=argmin "method: tiled"
watch reduce_columns outer=1,length=301,inner=520,type=bf16,op=variance "method: tiled"
watch reduce_columns outer=3,length=301,inner=131,op=argmax "method: tiled, gather: cluster"
watch reduce_columns outer=7,length=11,inner=301,op=norm "method: short"
watch reduce_segments segments=1003,n=50003,op=argmax "lanes: 1, window_kib: 2"
watch reduce_segments segments=1003,n=50003,offset_type=i64 "lanes: 8"
watch reduce_segments segments=103,n=500003,op=variance "method: long"
small="block: 256, blocks_per_sm: 4"
watch histogramdd bins=100,length=50003,type=i64 "$small, copies: 4"
watch histogramdd bins=5000,length=50003 "$small, pairs: true"
watch histogramdd bins=100,length=5003,rows=3,gap=1,type=f16,binning=even,weight_type=f32 "$small"
watch histogramdd bins=30,y_bins=7,dimensions=2,length=50003,type=f32,binning=edges "cells_per_bin: 2"
watch histogramdd bins=100,length=50003,type=f64,binning=edges "$small, table: global"
wait

for path in $(seq $paths); do
    cat "$path/log"
    test -e "$path/clean"
done
