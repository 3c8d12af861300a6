// The build cache does not follow this file into other packages: after changing it, build with -a.

// A routine's loop keeps the number of the eight members in hand in CX, and the offset of their part of a Column in DX.
// A Set in memory is then read or written as the byte at CX.

// BEGIN starts a loop that ends with the last member of a Set. It needs at least one.
#define BEGIN(set) BSRL set, R13; SHRL $3, R13; XORL CX, CX; XORL DX, DX
#define NEXT(loop) ADDL $64, DX; INCL CX; CMPL CX, R13; JLS loop; VZEROUPPER

#define CONST(v, z) MOVQ $(v), AX; VPBROADCASTQ AX, z

// QUOTIENT divides a by b into a, and spoils b. Doubles are exact here, since the wire path keeps below 2^53.
#define QUOTIENT(a, b) VCVTQQ2PD a, a; VCVTQQ2PD b, b; VDIVPD.RZ_SAE b, a, a; VCVTTPD2QQ a, a
