// The public client, a typed layer over ClientCore. The game's functions run only inside Update. Start at Update.cs,
// which runs the mechanisms in the folders below in order.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>
    /// Receives a server's world and draws it into its views. Use it from one thread at a time. It calls the game only
    /// from Update and Dispose, on the thread that called them.
    /// </summary>
    public sealed partial class Client : IDisposable
    {
        private static readonly TimeSpan DefaultRequestTimeout = TimeSpan.FromSeconds(10);
        private readonly Dictionary<Type, object> boxes = new(), inboxes = new();
        private readonly List<IPublisher> publishers = new();
        private readonly Handlers<Action<Exception>> disconnected = new();
        private readonly Handlers<Action<Misprediction>> mispredicted = new();
        private readonly Callbacks callbacks = new();
        private readonly ClientCore core;
        private readonly Schema own;
        private readonly Views views;
        private readonly Step step;

        /// <summary>Whether the game has been told of the end, or has asked for it.</summary>
        private bool over;

        /// <summary>
        /// Starts on a connection of the game's own, given the welcome that Server.Greet returned for the Hello. Most
        /// games call ConnectAsync instead.
        /// </summary>
        public Client(IConnection connection, string welcome, Schema schema, ClientOptions? options = null)
            : this(NotNull(connection, nameof(connection)), NotNull(welcome, nameof(welcome)), schema,
                (options ?? new()).Checked(), null)
        { }

        private Client(IConnection connection, string welcome, Schema schema, ClientOptions options, Dial? dial)
        {
            own = NotNull(schema, nameof(schema));
            core = new ClientCore(connection, new Context(welcome, own, options, dial, new Traffic()));
            views = new Views(own, core.Interpolator, core.InputLoop.Predictor.Set);
            step = new Step(this, core);
        }

        /// <summary>
        /// Is raised once, by the update that first returns false, with the Error. Dispose does not raise it.
        /// </summary>
        public event Action<Exception>? Disconnected
        {
            add => disconnected.Add(value);
            remove => disconnected.Remove(value);
        }

        /// <summary>Tells the cause of each correction.</summary>
        public event Action<Misprediction>? Mispredicted
        {
            add => mispredicted.Add(value);
            remove => mispredicted.Remove(value);
        }

        /// <summary>
        /// Why the connection has ended, or null. It is a DisconnectException if either end meant that.
        /// </summary>
        public Exception? Error => core.Error;

        /// <summary>How the present server's schema differs from the game's.</summary>
        public IReadOnlyList<Difference> Differences => core.Context.Welcome.Differences;

        /// <summary>Whether to run the steps given to Predict and PredictWorld. Inputs are sent either way.</summary>
        public bool Predicting { get => core.InputLoop.Predicting; set => core.InputLoop.Predicting = value; }

        /// <summary>As in ClientOptions. The render time glides to where a change puts it.</summary>
        public bool Present { get => core.Context.Options.Present; set => core.Context.Options.Present = value; }

        /// <summary>As in ClientOptions. Zero adapts.</summary>
        public TimeSpan Delay
        {
            get => core.Context.Options.Delay;
            set => core.Context.Options.Delay = new ClientOptions { Delay = value }.Checked().Delay;
        }

        /// <summary>The server time that the views show, in ticks. It never runs backwards.</summary>
        public double RenderTime => core.Interpolator.Time;

        /// <summary>
        /// Whether everything that the client could see when it joined, or when the round began, is on screen.
        /// </summary>
        public bool Loaded =>
            core.Session.Replica is { LoadedFrame: not 0 } replica && replica.DrawnFrame >= replica.LoadedFrame;

        /// <summary>Whether the server is paused.</summary>
        public bool Paused => core.Session.Replica.Status.Paused;

        /// <summary>
        /// Whether the last update carried on after the failure of a server, in a world of several. The world may have
        /// gone back to a checkpoint, and reliable messages and presses, to and from this client, may be lost.
        /// </summary>
        public bool Interrupted => core.Interrupted;

        /// <summary>What carries the packets now, such as "udp" or "websocket".</summary>
        public string Transport => core.Session.Conn.Transport;

        /// <summary>Figures of the connection and of prediction.</summary>
        public ClientStats Stats => new(core);

        private Schema Served => core.Context.Welcome.Schema;

        /// <summary>
        /// Returns the JSON that a new client on a connection of the game's own sends to Server.Greet.
        /// </summary>
        public static string Hello(Schema schema, bool exactSchema = false) =>
            Welcome.Hello(NotNull(schema, nameof(schema)), exactSchema);

        /// <summary>
        /// Returns the JSON that asks to resume this client's session on a new connection of the game's own.
        /// </summary>
        public string ResumeHello() => core.Session.Hello();

        /// <summary>
        /// Reads what has arrived, sends what is due, moves every view to the render time, and then raises the events.
        /// Call it once a frame. It returns false once the connection has ended. It throws what a handler or a step
        /// threw; only a step's error ends the connection.
        /// </summary>
        public bool Update() => Update(Util.Duration(Util.Now()));

        /// <summary>
        /// Is Update on a clock of the game's own, such as a test's. Give it the same clock every time.
        /// </summary>
        public bool Update(TimeSpan now)
        {
            callbacks.Begin();
            try
            {
                if (core.Update(now.TotalMilliseconds) is Exception thrown) callbacks.Fail(thrown);
                Publish();
            }
            catch (Exception error)
            {
                callbacks.Fail(error);
            }
            callbacks.End();
            return !over;
        }

        /// <summary>
        /// Returns the view of an entity type. Subscribe to it before the first update, to hear of every entity.
        /// </summary>
        public View<T> View<T>() where T : struct, IEntityData => views.Of<T>();

        /// <summary>Returns where to set the inputs of a type.</summary>
        public Outbox<T> Outbox<T>() where T : struct, IInputData
        {
            if (boxes.TryGetValue(typeof(T), out object? known)) return (Outbox<T>)known;
            string name = default(T).TypeName;
            GameTypes.Check(name, Served.Inputs, own.Inputs, "input");
            return (Outbox<T>)(boxes[typeof(T)] = new Outbox<T>(core.InputLoop.Find(name)!));
        }

        /// <summary>Returns where the messages of a type arrive. Those of earlier updates are gone.</summary>
        public Inbox<T> Inbox<T>() where T : struct, IMessageData =>
            inboxes.TryGetValue(typeof(T), out object? known) ? (Inbox<T>)known : AddInbox<T>();

        /// <summary>
        /// Sends a message in the next update. It throws an ArgumentException if a value does not fit its field, and an
        /// InvalidOperationException if the queue is full or the connection has ended.
        /// </summary>
        public void Tell<T>(T message) where T : struct, IMessageData
        {
            if (Error != null) throw new InvalidOperationException($"the connection has ended: {Error.Message}", Error);
            core.Messages.Send(core.Session, Sendable(message.TypeName, false), message);
        }

        /// <summary>Sends a request, with 10 s for the reply. See the other form.</summary>
        public Task<TReply> AskAsync<TReply>(
            IRequestData<TReply> request, CancellationToken cancellationToken = default)
            where TReply : struct, IData => AskAsync(request, DefaultRequestTimeout, cancellationToken);

        /// <summary>
        /// Sends a request. A later update completes the task, so never block on it. It fails with the server's
        /// RequestException, the error that ended the connection, or a TimeoutException. After a timeout or a
        /// cancellation the server may still have acted. It throws at once as Tell does for a request that cannot be
        /// sent.
        /// </summary>
        public Task<TReply> AskAsync<TReply>(
            IRequestData<TReply> request, TimeSpan timeout, CancellationToken cancellationToken = default)
            where TReply : struct, IData
        {
            MessageType type = Sendable(NotNull(request, nameof(request)).TypeName, true);
            bool endless = timeout == Timeout.InfiniteTimeSpan;
            if (timeout < TimeSpan.Zero && !endless) throw new ArgumentOutOfRangeException(nameof(timeout));
            if (cancellationToken.IsCancellationRequested) return Task.FromCanceled<TReply>(cancellationToken);
            if (Error != null) return Task.FromException<TReply>(Error);
            type.Load<TReply>(type.Reply!.Zero()); // so that a struct which does not fit fails here
            var result = new TaskCompletionSource<TReply>();
            void Finish(MessageType answered, Value? reply, Exception? error)
            {
                if (reply != null) result.SetResult(answered.Load<TReply>(reply));
                else if (error is OperationCanceledException) result.TrySetCanceled(cancellationToken);
                else result.SetException(error!);
            }
            double timeoutMs = endless ? double.PositiveInfinity : timeout.TotalMilliseconds;
            core.Messages.Requests.Ask(type, timeoutMs, call =>
                core.Messages.Send(core.Session, type, request, call), Finish, cancellationToken);
            return result.Task;
        }

        /// <summary>
        /// Runs a step for each entity of a type that the client owns, so that they respond at once. Several calls run
        /// in the order in which they were made.
        /// </summary>
        public void Predict<T, TInput>(EntityStep<T, TInput> run) where T : struct, IEntityData
            where TInput : struct, IInputData
        {
            NotNull(run, nameof(run));
            var (view, outbox) = (View<T>(), Outbox<TInput>());
            if (!view.IsSimulated) view.Simulate();
            PredictWorld(tick =>
            {
                foreach (Entry<T> entry in tick.Entities<T>().Simulated)
                {
                    if (entry.IsOwned) run(tick, entry.Entity, ref entry.Value, outbox.At(tick.Tick));
                }
            });
        }

        /// <summary>Runs one step over all that View.Simulate has chosen, for games in which players collide.</summary>
        public void PredictWorld(Action<Step> run, IPhysics? physics = null)
        {
            NotNull(run, nameof(run));
            core.InputLoop.Predictor.Systems.Add((tick, replay) =>
            {
                (step.Tick, step.Replay) = (tick, replay);
                run(step);
            });
            if (physics != null) core.InputLoop.Predictor.Physics.Add(physics);
        }

        /// <summary>
        /// Shows again, beside the live world, the last stretch that has arrived. It needs a PlaybackWindow.
        /// </summary>
        public Playback Playback(TimeSpan last) => new(core, own, last);

        /// <summary>
        /// Tells the server that the client is leaving, disconnects, and fails the open requests. Messages that have
        /// not arrived are lost.
        /// </summary>
        public void Dispose()
        {
            over = true;
            core.End(new DisconnectException("the client left"));
            if (!core.InputLoop.Predictor.World.IsRunning) core.Messages.Requests.Finish();
        }

        private static T NotNull<T>(T? argument, string name)
            where T : class => argument ?? throw new ArgumentNullException(name);

        private void Publish()
        {
            views.Refresh();
            foreach (IPublisher inbox in publishers) inbox.Refresh();
            // Departures come last, so that any handler finds what the game made for an entity.
            views.RaiseArrivals(callbacks);
            foreach (var (mailbox, index) in core.Messages.Heard) mailbox.Raise?.Invoke(index, callbacks);
            views.RaiseDepartures(callbacks);
            foreach (Misprediction wrong in core.InputLoop.Predictor.Unreported) callbacks.Raise(mispredicted, wrong);
            core.InputLoop.Predictor.Unreported.Clear();
            core.Messages.Requests.Finish();
            // A game stops reading at the end, so that waits for the update after the last messages.
            if (Error == null || over || core.Messages.Heard.Count > 0) return;
            over = true;
            callbacks.Raise(disconnected, Error);
        }

        private Inbox<T> AddInbox<T>() where T : struct, IMessageData
        {
            string name = default(T).TypeName;
            MessageType? type = Find(name, false);
            Mailbox mailbox = core.Messages.MailboxFor(name);
            if (mailbox.Raise != null)
            {
                throw new InvalidOperationException($"{name} has an inbox already, of another struct");
            }
            var inbox = new Inbox<T>(mailbox);
            type?.Load<T>(type.Body.Zero()); // so that a struct which does not fit fails here
            ((IPublisher)inbox).Refresh();
            mailbox.Raise = inbox.Raise;
            inboxes[typeof(T)] = inbox;
            publishers.Add(inbox);
            return inbox;
        }

        private MessageType Sendable(string name, bool isRequest) =>
            Find(name, isRequest) ?? throw Messages.Absent(name);

        private MessageType? Find(string name, bool isRequest)
        {
            if (core.Context.FindMessage(name, isRequest) is MessageType served) return served;
            IEnumerable<TypeSchema> Of(Schema schema) =>
                schema.Messages.Where(type => (type.Reply != null) == isRequest).Select(type => type.Body);
            GameTypes.Check(name, Of(Served), Of(own), isRequest ? "request" : "message");
            return null;
        }
    }
}
