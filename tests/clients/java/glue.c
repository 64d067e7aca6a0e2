#include <jni.h>

int cudnnSetTensor4dDescriptor(const char* way, int format, int type, int n, int c, int h, int w);
int cudnnSetCallback(unsigned mask, void* data, void (*function)(int severity, void* data));

static jclass listener;

static void on_message(int severity, void* data) {
  (void)severity;
  JNIEnv* java = data;
  (*java)->CallStaticVoidMethod(java, listener,
                                (*java)->GetStaticMethodID(java, listener, "logged", "()V"));
}

JNIEXPORT jint JNICALL Java_Host_listen(JNIEnv* java, jclass host) {
  listener = (*java)->NewGlobalRef(java, host);
  return cudnnSetCallback(~0U, java, on_message);
}

JNIEXPORT jint JNICALL Java_Host_setTensor(JNIEnv* java, jclass host, jstring way) {
  (void)host;
  return cudnnSetTensor4dDescriptor((*java)->GetStringUTFChars(java, way, NULL), 0, 0, 1, 1, 1, 1);
}
