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
        private readonly MessageType? type;

        internal Inbox(MessageType? type) => this.type = type;

        /// <summary>
        /// Is raised for each message, at the end of an update, once the entities that it names are on screen.
        /// </summary>
        public event Action<T>? Received;

        /// <summary>The messages of the last update, in order.</summary>
        public ReadOnlyList<T> Heard => heard.Items;

        void IPublisher.Refresh()
        {
            heard.Clear();
            if (type == null) return;
            foreach (Value value in type.Heard) heard.Add(type.Load<T>(value));
        }

        /// <summary>Raises the event for the message at an index of those heard.</summary>
        internal void Raise(int index, Callbacks callbacks) => callbacks.Raise(Received, Heard[index]);
    }

    internal sealed class MessageType
    {
        public readonly MessageSchema Schema;
        public readonly StructCodec Body;
        public readonly StructCodec? Reply;
        public readonly int Index, Stream;

        /// <summary>What the last update received.</summary>
        public readonly List<Value> Heard = new();

        /// <summary>Tells the game of the message at an index of those, once it has an inbox.</summary>
        public Action<int, Callbacks>? Raise;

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
        public readonly MessageType[] Types;
        public readonly Requests Requests = new();

        /// <summary>What the last update received, in order: each a type and an index of what that has heard.</summary>
        public readonly List<(MessageType Type, int Index)> Heard = new();

        /// <summary>The part of a datagram that an unreliable message cannot use.</summary>
        private const int UnreliableMargin = 256;

        private const int MaxUnreliable = 1024;

        /// <summary>Deflated messages beyond this wait for the next update.</summary>
        private const int MaxInflatedBytes = 64 << 20;

        /// <summary>The client's own messages, for the next update to hear.</summary>
        private readonly List<(MessageType, Value)> echoes = new();

        /// <summary>While holding, messages wait to see which server they are for.</summary>
        private readonly List<(MessageType Type, long Call, Appearance?[] Targets, byte[] Body)> held = new();

        private readonly Context context;
        private readonly Scene scene;
        private long inflatedBytes, heldBytes;
        private bool holding;

        public Messages(Context context, Scene scene)
        {
            (this.context, this.scene) = (context, scene);
            Schema schema = context.Welcome.Schema;
            Types = schema.Messages.Select((type, index) => new MessageType(index, type, schema)).ToArray();
        }

        public void Send(Session session, MessageType type, IData given, long call = 0)
        {
            if (type.Schema.Sender == "server")
            {
                throw new InvalidOperationException($"only the server may send {type.Name}");
            }
            Value value = type.Store(given);
            var (body, ids) = (new Writer(), new List<long>());
            type.Body.Write(body, value, 0, true);
            type.Body.GetRefs(value, 0, ids);
            Appearance?[] targets = ids.Select(id => scene.Find(id)?.Source).ToArray();
            int length = Write(type, call, Array.ConvertAll(targets, target => target?.NetID ?? default), body.Span)
                .Length;
            bool unreliable = type.Stream == Streams.Unreliable, overDatagram = unreliable
                && length > context.Welcome.MaxDatagram - UnreliableMargin;
            if (overDatagram || body.Length + ids.Count * Wire.MaxNetIDBytes > type.Schema.MaxBytes)
            {
                throw new ArgumentException(
                    $"this {type.Name} takes {length} bytes, over {(overDatagram ? "a datagram" : "its limit")}");
            }
            bool full = unreliable && !holding
                ? session.Sender.Unreliable.Count >= MaxUnreliable
                : session.Sender.QueuedBytes + heldBytes + length > context.Options.MaxQueuedBytes;
            if (full) throw new InvalidOperationException("the queue of messages is full");
            heldBytes += length + ReceiveQueue.Overhead;
            held.Add((type, call, targets, body.Finish()));
            Hold(session, holding);
            if (!type.Schema.Echo) return;
            type.Body.UnpackWith(body.Span, ids, value);
            echoes.Add((type, value));
        }

        /// <summary>Starts holding messages back, or else hands all that are held to a session.</summary>
        public void Hold(Session session, bool hold)
        {
            holding = hold;
            if (hold) return;
            foreach (var (type, call, targets, body) in held)
            {
                var refs = new NetID[targets.Length];
                for (int i = 0; i < refs.Length; i++) refs[i] = session.Replica.Translate(targets[i]) ?? default;
                if (type.Stream == Streams.Unreliable) session.Sender.Unreliable.Enqueue(Write(type, call, refs, body));
                else session.Sender.Out[type.Stream].Push(Write(type, call, refs, body));
            }
            held.Clear();
            heldBytes = 0;
            Requests.MarkSent();
        }

        /// <summary>Clears what the game has seen, and brings in the echoes.</summary>
        public void ClearEvents()
        {
            inflatedBytes = 0;
            foreach (var (type, _) in Heard) type.Heard.Clear();
            Heard.Clear();
            foreach (var (type, value) in echoes) Hear(type, value);
            echoes.Clear();
        }

        /// <summary>Returns false while a message must wait for its entities.</summary>
        public bool Deliver(Received message, ReceiveQueue queue, bool waits = true)
        {
            int index = message.Type - Wire.FirstMessage;
            MessageType? type = index >= 0 && index < Types.Length ? Types[index] : null;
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

        private static byte[] Write(MessageType type, long call, NetID[] refs, ReadOnlySpan<byte> body) =>
            Wire.WriteMessage(Wire.FirstMessage + type.Index, call, refs, body);

        private void Hear(MessageType type, Value value)
        {
            Heard.Add((type, type.Heard.Count));
            type.Heard.Add(value);
        }
    }
}
