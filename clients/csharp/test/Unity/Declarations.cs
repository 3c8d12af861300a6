// The members of Unity that the sample uses, so that it is compiled against this library. Nothing runs them.

using System;

namespace UnityEngine
{
    public struct Vector3 { public Vector3(float x, float y, float z) => throw new NotSupportedException(); }

    public sealed class SerializeField : Attribute { }

    public class Transform { }

    public class GameObject { public Transform transform { get; } }

    public class MonoBehaviour
    {
        public static GameObject Instantiate(GameObject original) => throw new NotSupportedException();
        public static void Destroy(GameObject instance) => throw new NotSupportedException();
    }

    public static class Application { public static bool runInBackground { get; set; } }

    public static class Debug { public static void LogWarning(object message) => throw new NotSupportedException(); }

    public static class Input { public static float GetAxisRaw(string axis) => throw new NotSupportedException(); }
}

namespace UnityEngine.Jobs
{
    public interface IJobParallelForTransform { void Execute(int index, TransformAccess transform); }

    public struct TransformAccess { public Vector3 position { get; set; } }

    public struct JobHandle { public void Complete() => throw new NotSupportedException(); }

    public struct TransformAccessArray
    {
        public TransformAccessArray(int capacity) => throw new NotSupportedException();
        public bool isCreated { get; }
        public void Add(Transform transform) => throw new NotSupportedException();
        public void RemoveAtSwapBack(int index) => throw new NotSupportedException();
        public void Dispose() => throw new NotSupportedException();
    }

    public static class IJobParallelForTransformExtensions
    {
        public static JobHandle Schedule<T>(this T job, TransformAccessArray transforms)
            where T : struct, IJobParallelForTransform => throw new NotSupportedException();
    }
}

namespace Unity.Collections
{
    public enum Allocator { Persistent }

    public sealed class ReadOnlyAttribute : Attribute { }

    public struct NativeArray<T> where T : struct
    {
        public NativeArray(int length, Allocator allocator) => throw new NotSupportedException();
        public int Length { get; }
        public bool IsCreated { get; }
        public T this[int index] { get => throw new NotSupportedException(); set => throw new NotSupportedException(); }
        public static void Copy(NativeArray<T> from, NativeArray<T> to, int length) =>
            throw new NotSupportedException();
        public void Dispose() => throw new NotSupportedException();
    }
}
