# A folder that torch_npu takes for CANN. Our entries and the acl shim are libgeomops_sim.so under CANN's names;
# libascendcl.so stands in front of it, with what only torch_npu needs.
set(cann "${PROJECT_BINARY_DIR}/fake_cann/op_api/lib")

add_library(ascendcl SHARED ascendcl.cpp)
target_link_libraries(ascendcl PRIVATE geomops_sim root_headers acl_shim_headers ${CMAKE_DL_LIBS})
set_target_properties(ascendcl PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${cann}")

function(define_as body)
  foreach(symbol IN LISTS ARGN)
    target_link_options(ascendcl PRIVATE "LINKER:--defsym=${symbol}=${body}")
  endforeach()
endfunction()

# Settings, logs and profiling, which mean nothing here.
define_as(Ignore
  aclAppLog aclSetCompileopt aclrtCtxSetSysParamOpt aclrtSetDeviceSatMode aclrtSetOpExecuteTimeOut
  aclrtSetOpWaitTimeout aclrtSetStreamAttribute aclrtSetSysParamOpt MsprofRegisterCallback)

# A built-in kernel is counted, not run, so its description goes unread.
define_as(CountBuiltIn aclopCompileAndExecute)
define_as(Ignore
  aclCreateDataBuffer aclCreateTensorDesc aclDestroyDataBuffer aclDestroyTensorDesc aclSetTensorDescName
  aclSetTensorFormat aclSetTensorPlaceMent aclSetTensorShape aclopCreateAttr aclopDestroyAttr aclopSetAttrBool
  aclopSetAttrDataType aclopSetAttrFloat aclopSetAttrInt aclopSetAttrListBool aclopSetAttrListFloat
  aclopSetAttrListInt aclopSetAttrListListInt aclopSetAttrString)

# These only have to exist for torch_npu to load.
define_as(Refuse
  aclGetDeviceCapability aclGetTensorDescDimV2 aclGetTensorDescFormat aclGetTensorDescNumDims aclGetTensorDescType
  aclmdlFinalizeDump aclmdlInitDump aclmdlSetDump
  aclrtBinaryGetFunction aclrtBinaryLoadFromData aclrtDeviceCanAccessPeer aclrtDeviceEnablePeerAccess
  aclrtDeviceGetBareTgid aclrtFreePhysical aclrtGetFunctionAddr aclrtMallocPhysical aclrtMapMem
  aclrtMemExportToShareableHandle aclrtMemImportFromShareableHandle aclrtMemSetPidToShareableHandle
  aclrtProcessReport aclrtReleaseMemAddress aclrtReserveMemAddress aclrtResetEvent aclrtUnmapMem
  MsprofGetHashId MsprofReportAdditionalInfo MsprofReportApi MsprofReportCompactInfo MsprofSysCycleTime
  rtDevBinaryRegister rtFunctionRegister rtGetC2cCtrlAddr rtKernelLaunch)

file(WRITE "${cann}/npu_family.txt" "A2\n")
foreach(name cust_opapi nnopbase)
  file(CREATE_LINK "${PROJECT_BINARY_DIR}/lib/libgeomops_sim.so" "${cann}/lib${name}.so" SYMBOLIC)
endforeach()
foreach(name acl_op_compiler acl_tdt_channel ge_runner graph hccl)
  file(CREATE_LINK libascendcl.so "${cann}/lib${name}.so" SYMBOLIC)
endforeach()
