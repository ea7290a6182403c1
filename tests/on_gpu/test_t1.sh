#!/bin/sh
# A T1 file's generators, files, symbols and references tell a right config from a wrong one.
set -eu

cat >add.cu <<'END'
__constant__ int offset;
__global__ void add(int *sum, const float *halves, const unsigned char *digits)
{
    const int i = blockIdx.x * GROUP + threadIdx.x;
    sum[i] = (int)(2 * halves[i]) + digits[i] + offset + (IS_WRONG && i == 5);
}
END

# check REFERENCE: the default config is the wrong one, so only the reference can reject it.
check() {
    cat >add.json <<END
{"ConfigurationSpace": {"TuningParameters": [
   {"Name": "GROUP", "Type": "uint", "Values": "[4, 8]"},
   {"Name": "IS_WRONG", "Type": "bool", "Values": "[True, False]"}]},
 "KernelSpecification": {"Language": "CUDA", "KernelName": "add", "KernelFile": "add.cu",
   "GlobalSizeType": "OpenCL", "GlobalSize": {"X": "8"}, "LocalSize": {"X": "GROUP"},
   "Arguments": [
     {"Name": "sum", "Type": "int32", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 8},
     {"Name": "halves", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": 8,
      "FillType": "Generator", "DataSource": "((i - 3) // 2 + (i - 3) % 2 * 2**2) / 2"},
     {"Name": "digits", "Type": "uint8", "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": 8,
      "FillType": "BinaryRaw", "DataSource": "digits.bin"},
     {"Name": "offset", "Type": "int32", "MemoryType": "Symbol", "FillValue": 7}],
   "ReferenceArguments": [{"Name": "right", "TargetName": "sum", $1}]}}
END
    rm -f add.db
    tune --space add.json --db add.db --strategy exhaustive
    tune export --db add.db --format t4 -o results.json
    [ "$(grep -c '"IS_WRONG": false.*"invalidity": "correct",' results.json)" -eq 2 ]
    [ "$(grep -c '"IS_WRONG": true.*"invalidity": "correctness",' results.json)" -eq 2 ]
}

# Twice the halves is 2, -1, 3, 0, 4, 1, 5, 2; the digits are 48 to 55; the offset is 7.
printf 01234567 >digits.bin
printf '9\0\0\0007\0\0\0<\0\0\0:\0\0\0?\0\0\0=\0\0\0B\0\0\0@\0\0\0' >right.bin

check '"FillType": "BinaryRaw", "DataSource": "right.bin"'
check '"FillType": "Generator", "DataSource": "(57 if i % 2 == 0 else 55) + 3 * (i // 2)"'
echo "each reference passed 2 right configs and rejected 2 wrong ones"
