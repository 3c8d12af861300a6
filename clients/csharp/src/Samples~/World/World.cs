// Plays the game in examples/coins. Put it on an empty object, and give it two prefabs.
// Game.cs is from `afterimage gen cs`.

#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using Afterimage;
using Unity.Collections;
using UnityEngine;
using UnityEngine.Jobs;

namespace Game
{
    public sealed class World : MonoBehaviour
    {
        [SerializeField] private string url = "http://localhost:7777";
        [SerializeField] private GameObject runnerPrefab = null!;
        [SerializeField] private GameObject coinPrefab = null!;

        private readonly CancellationTokenSource destroyed = new();
        private Client? client;

        // Each entity has one index in all three. Its entry's Tag is its Drawn.
        private readonly List<Drawn> drawn = new();
        private TransformAccessArray transforms;
        private NativeArray<Vector3> positions;

        private async void Start()
        {
            transforms = new TransformAccessArray(1024);
            positions = new NativeArray<Vector3>(1024, Allocator.Persistent);
            Application.runInBackground = true;
            try
            {
                client = await Client.ConnectAsync(url, GameSchema.Instance, null, destroyed.Token);
            }
            catch (Exception error) when (error is AfterimageException or OperationCanceledException)
            {
                Debug.LogWarning(error.Message);
                return;
            }
            if (destroyed.IsCancellationRequested) client.Dispose();
            client.Disconnected += error => Debug.LogWarning(error.Message);
            Show(client.View<Runner>(), runnerPrefab);
            Show(client.View<Coin>(), coinPrefab);
            client.Predict((Step step, Entity _, ref Runner runner, Stick stick) =>
                runner.Pos += stick.Way.Normalize() * (8 * step.Dt));
        }

        private void Update()
        {
            if (client == null) return;
            var way = new Vec2(UnityEngine.Input.GetAxisRaw("Horizontal"), UnityEngine.Input.GetAxisRaw("Vertical"));
            client.Outbox<Stick>().Set(new Stick { Way = way });
            if (!client.Update()) return;
            foreach (var runner in client.View<Runner>().Moved) Place(runner.Tag, runner.Value.Pos);
            foreach (var coin in client.View<Coin>().Moved) Place(coin.Tag, coin.Value.Pos);
            new MoveJob { Positions = positions }.Schedule(transforms).Complete();
        }

        private void OnDestroy()
        {
            destroyed.Cancel();
            client?.Dispose();
            if (transforms.isCreated) transforms.Dispose();
            if (positions.IsCreated) positions.Dispose();
        }

        private void Show<T>(View<T> view, GameObject prefab) where T : struct, IEntityData
        {
            view.Spawned += entry => entry.Tag = Add(Instantiate(prefab));
            view.Despawned += entry => Remove((Drawn)entry.Tag!);
        }

        private void Place(object? tag, Vec2 pos) => positions[((Drawn)tag!).Index] = new Vector3(pos.X, 0, pos.Y);

        private Drawn Add(GameObject instance)
        {
            if (drawn.Count == positions.Length)
            {
                var larger = new NativeArray<Vector3>(2 * drawn.Count, Allocator.Persistent);
                NativeArray<Vector3>.Copy(positions, larger, drawn.Count);
                positions.Dispose();
                positions = larger;
            }
            drawn.Add(new Drawn { Instance = instance, Index = drawn.Count });
            transforms.Add(instance.transform);
            return drawn[^1];
        }

        // The last takes its place, as it does among the transforms.
        private void Remove(Drawn gone)
        {
            int last = drawn.Count - 1;
            transforms.RemoveAtSwapBack(gone.Index);
            positions[gone.Index] = positions[last];
            drawn[gone.Index] = drawn[last];
            drawn[last].Index = gone.Index;
            drawn.RemoveAt(last);
            Destroy(gone.Instance);
        }

        private sealed class Drawn
        {
            public GameObject Instance = null!;
            public int Index;
        }

        private struct MoveJob : IJobParallelForTransform
        {
            [ReadOnly] public NativeArray<Vector3> Positions;

            public void Execute(int index, TransformAccess transform) => transform.position = Positions[index];
        }
    }
}
