/* The loader drops a driver that lacks any of these tables, but takes empty ones. No header is included, so that one
 * definition serves for all their types. */

static int leave_empty(void)
{
    return 0;
}

#define EMPTY(name) int name##ProcAddrTable(void) __attribute__((alias("leave_empty"), visibility("default")))

EMPTY(zeGetImage);
EMPTY(zeGetSampler);
EMPTY(zeGetPhysicalMem);
EMPTY(zeGetVirtualMem);
EMPTY(zetGetDevice);
EMPTY(zetGetContext);
EMPTY(zetGetCommandList);
EMPTY(zetGetModule);
EMPTY(zetGetKernel);
EMPTY(zetGetMetricGroup);
EMPTY(zetGetMetric);
EMPTY(zetGetMetricStreamer);
EMPTY(zetGetMetricQueryPool);
EMPTY(zetGetMetricQuery);
EMPTY(zetGetTracerExp);
EMPTY(zetGetDebug);
EMPTY(zesGetDriver);
EMPTY(zesGetDevice);
EMPTY(zesGetScheduler);
EMPTY(zesGetPerformanceFactor);
EMPTY(zesGetPower);
EMPTY(zesGetFrequency);
EMPTY(zesGetEngine);
EMPTY(zesGetStandby);
EMPTY(zesGetFirmware);
EMPTY(zesGetMemory);
EMPTY(zesGetFabricPort);
EMPTY(zesGetTemperature);
EMPTY(zesGetPsu);
EMPTY(zesGetFan);
EMPTY(zesGetLed);
EMPTY(zesGetRas);
EMPTY(zesGetDiagnostics);
