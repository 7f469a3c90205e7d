// Only Fortran code and NVTX look inside an event.
#pragma once

typedef struct nvtxEventAttributes nvtxEventAttributes;
