#include <jni.h>

int cudnnSetTensor4dDescriptor(const char* way, int format, int type, int n, int c, int h, int w);

JNIEXPORT jint JNICALL Java_Host_setTensor(JNIEnv* java, jclass host, jstring way) {
  (void)host;
  return cudnnSetTensor4dDescriptor((*java)->GetStringUTFChars(java, way, NULL), 0, 0, 1, 1, 1, 1);
}
