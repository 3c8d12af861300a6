#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>The messages of one type that a client receives, with the echoes of its own.</summary>
    public sealed class Inbox<T> : IPublisher where T : struct, IMessageData
    {
        private readonly ListBuilder<T> heard = new();
        private readonly Handlers<Action<T>> received = new();
        private readonly Mailbox mailbox;

        internal Inbox(Mailbox mailbox) => this.mailbox = mailbox;

        /// <summary>
        /// Is raised for each message, at the end of an update, once the entities that it names are on screen.
        /// </summary>
        public event Action<T>? Received { add => received.Add(value); remove => received.Remove(value); }

        /// <summary>The messages of the last update, in order.</summary>
        public ReadOnlyList<T> Heard => heard.Items;

        void IPublisher.Refresh()
        {
            heard.Clear();
            foreach (var (type, value) in mailbox.Heard) heard.Add(type.Load<T>(value));
        }

        /// <summary>Raises the event for the message at an index of those heard.</summary>
        internal void Raise(int index, Callbacks callbacks) => callbacks.Raise(received, Heard[index]);
    }

    /// <summary>Holds the messages of one name, whichever server's version of the type they have.</summary>
    internal sealed class Mailbox
    {
        /// <summary>What the last update received.</summary>
        public readonly List<(MessageType Type, Value Value)> Heard = new();

        /// <summary>Tells the game of the message at an index of those, once it has an inbox.</summary>
        public Action<int, Callbacks>? Raise;
    }

    internal sealed class MessageType
    {
        public readonly MessageSchema Schema;
        public readonly StructCodec Body;
        public readonly StructCodec? Reply;
        public readonly int Index, Stream;

        /// <summary>Each struct that the game uses for the type has its own order of fields.</summary>
        private readonly Dictionary<Type, FieldBinder> loaders = new(), storers = new();

        private Value? defaults;

        public MessageType(int index, MessageSchema type, Schema schema)
        {
            (Index, Schema) = (index, type);
            (Body, Reply) =
                (Bind.Compile(type.Body, schema), type.Reply == null ? null : Bind.Compile(type.Reply, schema));
            Stream = type.Delivery == "reliable" ? Streams.FirstChannel + type.Channel : Streams.Unreliable;
        }

        public string Name => Schema.Body.Name;
        public bool IsRequest => Reply != null;

        /// <summary>Reads a message, or the reply to a request.</summary>
        public T Load<T>(Value value) where T : struct, IData
        {
            T data = default;
            data.Bind(Binder(loaders, typeof(T), Reply ?? Body).Begin(value, 0, FieldBinder.Pass.Load));
            return data;
        }

        public Value Store(IData data)
        {
            Value value = (defaults ??= FieldBinder.Defaults(Body)).Clone();
            data.Bind(Binder(storers, data.GetType(), Body).Begin(value, 0, FieldBinder.Pass.StoreMessage));
            return value;
        }

        private static FieldBinder Binder(Dictionary<Type, FieldBinder> binders, Type type, StructCodec codec) =>
            binders.TryGetValue(type, out var binder) ? binder : binders[type] = new FieldBinder(codec);
    }

    /// <summary>Packs the game's messages and requests, and unpacks the server's.</summary>
    internal sealed class Messages
    {
        public readonly Requests Requests = new();

        /// <summary>What the last update received, in order: each a mailbox and an index of its messages.</summary>
        public readonly List<(Mailbox Mailbox, int Index)> Heard = new();

        /// <summary>The part of a datagram that an unreliable message cannot use.</summary>
        private const int UnreliableMargin = 256;

        private const int MaxUnreliable = 1024;

        /// <summary>Deflated messages beyond this wait for the next update.</summary>
        private const int MaxInflatedBytes = 64 << 20;

        /// <summary>The client's own messages, for the next update to hear.</summary>
        private readonly List<(MessageType, Value)> echoes = new();

        /// <summary>While holding, messages wait to see which server they are for.</summary>
        private readonly List<Outgoing> held = new();

        private readonly Dictionary<string, Mailbox> mailboxes = new();

        /// <summary>The game's own version of each type that has been held.</summary>
        private readonly Dictionary<(string Name, bool IsRequest), MessageType> ownTypes = new();

        private readonly Scene scene;
        private long inflatedBytes, heldBytes;
        private bool holding;

        public Messages(Scene scene) => this.scene = scene;

        public static InvalidOperationException Absent(string name) =>
            new($"the server's version of the game has no {name}");

        public Mailbox MailboxFor(string name) =>
            mailboxes.TryGetValue(name, out Mailbox? known) ? known : mailboxes[name] = new Mailbox();

        public void Send(Session session, MessageType type, IData given, long call = 0)
        {
            Value value = type.Store(given);
            Outgoing message = Pack(session.Context, type, value, call);
            bool full = type.Stream == Streams.Unreliable && !holding
                ? session.Sender.Unreliable.Count >= MaxUnreliable
                : session.Sender.QueuedBytes + heldBytes + message.Length > session.Context.Options.MaxQueuedBytes;
            if (full) throw new InvalidOperationException("the queue of messages is full");
            if (holding)
            {
                MessageType own = OwnVersionOf(type, session.Context.Own);
                message.Given = (own, own.Store(given));
            }
            heldBytes += message.Length + ReceiveQueue.Overhead;
            held.Add(message);
            Hold(session, holding);
            if (!type.Schema.Echo) return;
            type.Body.UnpackWith(message.Body, message.Ids, value);
            echoes.Add((type, value));
        }

        /// <summary>Starts holding messages back, or else hands all that are held to a session.</summary>
        public void Hold(Session session, bool hold)
        {
            holding = hold;
            if (hold) return;
            foreach (Outgoing waiting in held)
            {
                Outgoing? message = waiting.Context == session.Context ? waiting : Repack(waiting, session.Context);
                if (message == null) continue;
                byte[] data = message.Write(session.Replica);
                if (message.Type.Stream == Streams.Unreliable) session.Sender.Unreliable.Enqueue(data);
                else session.Sender.Out[message.Type.Stream].Push(data);
            }
            held.Clear();
            heldBytes = 0;
            Requests.MarkSent();
        }

        /// <summary>Clears what the game has seen, and brings in the echoes.</summary>
        public void ClearEvents()
        {
            inflatedBytes = 0;
            foreach (var (mailbox, _) in Heard) mailbox.Heard.Clear();
            Heard.Clear();
            foreach (var (type, value) in echoes) Hear(type, value);
            echoes.Clear();
        }

        /// <summary>Returns false while a message must wait for its entities.</summary>
        public bool Deliver(Received message, Session from, bool waits = true)
        {
            var (types, queue) = (from.Context.Messages, from.Replica.Messages);
            int index = message.Type - Wire.FirstMessage;
            MessageType? type = index >= 0 && index < types.Length ? types[index] : null;
            if (type?.Stream != message.Stream) throw ProtocolException.Malformed("a message is of the wrong type");
            if ((waits && !scene.HasReached(message)) || (message.Deflated && inflatedBytes >= MaxInflatedBytes))
            {
                return false;
            }
            if (type.Schema.Delivery == "newest" && !queue.IsNewest(message)) return true;
            var body = message.Deflated ? Deflate.Inflate(message.Body.ToArray(), type.Schema.MaxBytes) : message.Body;
            if (message.Deflated) inflatedBytes += body.Length;
            if (type.Reply != null && message.Failed)
            {
                Requests.Answer(message.Call, type, null, new RequestException(Util.ToText(body)));
                return true;
            }
            StructCodec codec = type.Reply ?? type.Body;
            Value value = codec.Zero();
            codec.UnpackWith(body, scene.ShownIds(message.Refs), value);
            if (type.Reply != null) Requests.Answer(message.Call, type, value, null);
            else Hear(type, value);
            return true;
        }

        /// <summary>Throws if the server would not take the message.</summary>
        private Outgoing Pack(Context context, MessageType type, Value value, long call)
        {
            if (type.Schema.Sender == "server")
            {
                throw new InvalidOperationException($"only the server may send {type.Name}");
            }
            var message = new Outgoing(context, type, value, call, scene);
            bool overDatagram =
                type.Stream == Streams.Unreliable && message.Length > context.Welcome.MaxDatagram - UnreliableMargin;
            if (overDatagram || message.Body.Length + message.Ids.Count * Wire.MaxNetIDBytes > type.Schema.MaxBytes)
            {
                string limit = overDatagram ? "a datagram" : "its limit";
                throw new ArgumentException($"this {type.Name} takes {message.Length} bytes, over {limit}");
            }
            return message;
        }

        /// <summary>Packs a held message for a server of another build, or drops it if that cannot take it.</summary>
        private Outgoing? Repack(Outgoing message, Context context)
        {
            var (own, given) = message.Given;
            try
            {
                MessageType type = context.FindMessage(own.Name, own.IsRequest) ?? throw Absent(own.Name);
                Value value = FieldBinder.Defaults(type.Body);
                Conversion.Copy(own.Body, given, type.Body, value, FieldBinder.Pass.StoreMessage);
                return Pack(context, type, value, message.Call);
            }
            catch (Exception error) when (error is ArgumentException or InvalidOperationException)
            {
                context.Traffic.MessagesDropped++;
                Requests.Answer(message.Call, own, null, error);
                return null;
            }
        }

        private MessageType OwnVersionOf(MessageType type, Schema own)
        {
            if (ownTypes.TryGetValue((type.Name, type.IsRequest), out MessageType? known)) return known;
            MessageSchema? declared =
                Array.Find(own.Messages, each => each.Body.Name == type.Name && (each.Reply != null) == type.IsRequest);
            return ownTypes[(type.Name, type.IsRequest)] = declared == null ? type : new MessageType(-1, declared, own);
        }

        private void Hear(MessageType type, Value value)
        {
            Mailbox mailbox = MailboxFor(type.Name);
            Heard.Add((mailbox, mailbox.Heard.Count));
            mailbox.Heard.Add((type, value));
        }

        /// <summary>A message that is packed for one build, and can be addressed to any of its servers.</summary>
        private sealed class Outgoing
        {
            public readonly Context Context;
            public readonly MessageType Type;
            public readonly long Call;
            public readonly byte[] Body;
            public readonly List<long> Ids = new();
            public readonly int Length;

            /// <summary>While it is held, the message in the game's own version of the type.</summary>
            public (MessageType Type, Value Value) Given;

            private readonly Appearance?[] targets;

            public Outgoing(Context context, MessageType type, Value value, long call, Scene scene)
            {
                (Context, Type, Call) = (context, type, call);
                var body = new Writer();
                type.Body.Write(body, value, 0, true);
                type.Body.GetRefs(value, 0, Ids);
                (Body, targets) = (body.Finish(), Ids.Select(id => scene.Find(id)?.Source).ToArray());
                Length = Write(Array.ConvertAll(targets, target => target?.NetID ?? default)).Length;
            }

            public byte[] Write(Replica to) =>
                Write(Array.ConvertAll(targets, target => to.Translate(target) ?? default));

            private byte[] Write(NetID[] refs) => Wire.WriteMessage(Wire.FirstMessage + Type.Index, Call, refs, Body);
        }
    }
}
