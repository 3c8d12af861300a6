#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;

namespace Afterimage
{
    /// <summary>Moves one entity that the client owns by one tick. The server should run the same arithmetic.</summary>
    public delegate void EntityStep<T, TInput>(Step step, Entity entity, ref T value, TInput input);

    /// <summary>
    /// The tick that a predicted step is to run. Its methods are those of Go's Step, and hold only while the step runs.
    /// The client shows their result at once, and undoes it if the server disagrees.
    /// </summary>
    public sealed class Step
    {
        private readonly Client client;
        private readonly ClientCore core;

        internal Step(Client client, ClientCore core) => (this.client, this.core) = (client, core);

        /// <summary>The number of the tick.</summary>
        public long Tick { get; internal set; }

        /// <summary>Set for a tick that has run before, or will run again. Play no sounds then.</summary>
        public bool Replay { get; internal set; }

        /// <summary>Whether the server is paused.</summary>
        public bool Paused => core.Session.Replica.Status.Paused;

        /// <summary>
        /// The length of a tick in seconds, as the float32 that Go has, or 0 while the server is paused.
        /// </summary>
        public float Dt => Paused ? 0 : (float)(1.0 / core.Context.Cadence.TickRate);

        internal Predictor Predictor => core.InputLoop.Predictor.World.IsRunning
            ? core.InputLoop.Predictor
            : throw new InvalidOperationException("a Step holds only while its step runs");

        /// <summary>The client's own input for this tick.</summary>
        public T Input<T>() where T : struct, IInputData => client.Outbox<T>().At(Tick);

        /// <summary>The input of an entity's owner. That of another player is zero.</summary>
        public T Input<T>(Entity entity)
            where T : struct, IInputData => client.Outbox<T>().At(Owns(entity) ? Tick : null);

        /// <summary>The entities of a type, in this tick.</summary>
        public Scope<T> Entities<T>() where T : struct, IEntityData => new(this, client.View<T>());

        /// <summary>Marks an entity's move in this tick as a jump.</summary>
        public void Teleport(Entity entity) => StepWorld.Teleport(Find(entity));

        /// <summary>
        /// Ends an entity, and leaves its children where they are. If that was wrong, it spawns again as the same
        /// Entity.
        /// </summary>
        public void Destroy(Entity entity) => Predictor.World.Destroy(Find(entity));

        /// <summary>Has Scope.Simulated skip an entity, until Scope.Get wakes it.</summary>
        public void Sleep(Entity entity) => StepWorld.Sleep(Find(entity));

        /// <summary>
        /// Makes child ride on parent, and leaves it where it is in the world. Otherwise it returns false, and tells
        /// why.
        /// </summary>
        public bool TryAttach(Entity child, Entity parent, [NotNullWhen(false)] out string? problem) =>
            (problem = Predictor.World.Attach(Find(child), Find(parent))) == null;

        /// <summary>Takes an entity off its parent, and leaves it where it is in the world.</summary>
        public void Detach(Entity child) => Predictor.World.MoveUnder(Find(child), null);

        /// <summary>
        /// An entity's position and orientation in the world in this tick, or the origin for one that is gone.
        /// </summary>
        public Transform3 Transform(Entity entity) => Predictor.World.Place(Find(entity)).ToPublic();

        internal RenderedEntity? Find(Entity entity) => Predictor.World.Find(entity.Id);

        internal bool Owns(Entity entity) => Find(entity)?.Header.Viewer == Viewer.Owner;
    }

    /// <summary>
    /// A step's access to the entities of one type. Its entries are not those of the view, and hold for that step
    /// alone. Its lists are in the server's order, and a loop over one skips what an earlier turn has destroyed or put
    /// to sleep.
    /// </summary>
    public readonly struct Scope<T> where T : struct, IEntityData
    {
        private readonly Step step;
        private readonly View<T> view;

        internal Scope(Step step, View<T> view) => (this.step, this.view) = (step, view);

        /// <summary>Those that the step is to move: predicted, and awake.</summary>
        public ScopeEntries<T> Simulated => new(this, List(true), true);

        /// <summary>
        /// All in view: as predicted if they are, and otherwise as drawn, with what steps have changed.
        /// </summary>
        public ScopeEntries<T> All => new(this, List(false), false);

        /// <summary>Returns an entity for changing, which wakes it, or null if it is not there.</summary>
        public Entry<T>? Get(Entity entity) => Open(step.Predictor.World.Get(Find(entity)));

        /// <summary>Returns an entity for reading, or null if it is not there.</summary>
        public Entry<T>? Peek(Entity entity) => Peek(Find(entity));

        /// <summary>
        /// Shows an entity for the owner of another at once. It merges with the server's, or vanishes if the server
        /// spawns none. The result names none if the spawn is left to the server.
        /// </summary>
        public Entity Spawn(Entity by, T value)
        {
            if (view.Type == null || !step.Owns(by) || step.Predictor.Spawn(view.Type) is not Member member)
            {
                return default;
            }
            member.Sim.Value.Clear(0, view.Type.Codec.Width);
            Open(member.Sim)!.Value = value;
            if (member.Entity.MovedIn == 0) member.Entity.Value.CopyFrom(member.Sim.Read());
            return new Entity(member.Entity.Id);
        }

        internal Entry<T>? Peek(RenderedEntity? entity) => Open(step.Predictor.World.Peek(entity));

        private List<RenderedEntity>? List(bool onlyMembers) =>
            view.Type == null ? null : step.Predictor.World.List(view.Type, onlyMembers);

        private RenderedEntity? Find(Entity entity) =>
            step.Find(entity) is { } found && found.Type == view.Type ? found : null;

        private Entry<T>? Open(StepValue? value)
        {
            if (value == null) return null;
            value.Box ??= new Entry<T>(view, value.Entity);
            step.Predictor.World.Open(value);
            return (Entry<T>)value.Box;
        }
    }

    /// <summary>Some of a scope's entities, for foreach.</summary>
    public struct ScopeEntries<T> where T : struct, IEntityData
    {
        private readonly Scope<T> scope;
        private readonly List<RenderedEntity>? entities;
        private readonly bool onlyAwake;
        private int next;

        internal ScopeEntries(Scope<T> scope, List<RenderedEntity>? entities, bool onlyAwake) =>
            (this.scope, this.entities, this.onlyAwake, next, Current) = (scope, entities, onlyAwake, 0, null!);

        /// <summary>The entity whose turn it is.</summary>
        public Entry<T> Current { get; private set; }

        /// <summary>Starts a loop.</summary>
        public readonly ScopeEntries<T> GetEnumerator() => this;

        /// <summary>Goes on to the next entity that still belongs.</summary>
        public bool MoveNext()
        {
            while (next < entities?.Count)
            {
                RenderedEntity entity = entities[next++];
                if ((onlyAwake && entity.Member?.Status != MemberStatus.Awake)
                    || scope.Peek(entity) is not Entry<T> entry)
                {
                    continue;
                }
                Current = entry;
                return true;
            }
            return false;
        }
    }
}
