#nullable enable
using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Afterimage
{
    /// <summary>Opens a connection to a room at a server. Both default to those that the game gave.</summary>
    internal delegate Task<(IConnection Conn, string Welcome)> Dial(
        string hello, string? server, string? room, CancellationToken cancellation);

    /// <summary>The counts of all a client's sessions.</summary>
    internal sealed class Traffic
    {
        public long BytesReceived, BytesSent, MessagesDropped;
    }

    /// <summary>What a client's sessions share, for as long as their servers give the same welcome.</summary>
    internal sealed class Context
    {
        public readonly Welcome Welcome;
        public readonly Cadence Cadence;
        public readonly EntityType[] Types;
        public readonly StructCodec[] Inputs;
        public readonly MessageType[] Messages;

        /// <summary>The schema that the game was built with.</summary>
        public readonly Schema Own;

        public readonly ClientOptions Options;
        public readonly Dial? Dial;
        public readonly Traffic Traffic;
        private readonly string text;

        /// <summary>Compiles a welcome. It throws a ProtocolException for one that is not valid.</summary>
        public Context(string welcome, Schema own, ClientOptions options, Dial? dial, Traffic traffic)
        {
            (text, Own, Options, Dial, Traffic) = (welcome, own, options, dial, traffic);
            try
            {
                Welcome = new Welcome(Json.Parse(welcome));
                Schema schema = Welcome.Schema;
                Cadence = new Cadence(schema.TickRate, Welcome.SendRate);
                Types = EntityType.AllOf(schema);
                Inputs = Array.ConvertAll(schema.Inputs, type => InputSampler.Compile(type, schema));
                Messages = schema.Messages.Select((type, index) => new MessageType(index, type, schema)).ToArray();
            }
            catch (Exception error) when (error is FormatException or OverflowException)
            {
                throw new ProtocolException($"the server's welcome is not valid: {error.Message}");
            }
            Versions.MarkUnknown(Welcome.Schema, own);
        }

        /// <summary>Returns the context for another server's welcome, which is this one if that is the same.</summary>
        public Context For(string welcome) =>
            welcome == text ? this : new Context(welcome, Own, Options, Dial, Traffic);

        /// <summary>Returns the server's number for a type of input, or -1 if it lacks that.</summary>
        public int IndexOfInput(string name) => Array.FindIndex(Welcome.Schema.Inputs, type => type.Name == name);

        public MessageType? FindMessage(string name, bool isRequest)
        {
            foreach (MessageType type in Messages)
            {
                if (type.Name == name && type.IsRequest == isRequest) return type;
            }
            return null;
        }

        /// <summary>Puts the game's wrapper, if it has one, around a connection.</summary>
        public IConnection Wrap(IConnection conn) => Options.Wrap == null ? conn : new WrappedConn(conn, Options.Wrap);

        /// <summary>Calls the game's function at the first use, which is on the game's thread.</summary>
        private sealed class WrappedConn : IConnection
        {
            private readonly IConnection inner;
            private readonly Func<IConnection, IConnection> wrap;
            private IConnection? wrapped;

            public WrappedConn(IConnection inner, Func<IConnection, IConnection> wrap) =>
                (this.inner, this.wrap) = (inner, wrap);

            public string Transport => (wrapped ?? inner).Transport;
            public Exception? Failure => (wrapped ?? inner).Failure;

            public void Send(ReadOnlySpan<byte> payload) => (wrapped ?? inner).Send(payload);

            public bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited) =>
                (wrapped ??= wrap(inner)).TryReceive(out payload, out waited);

            public void Dispose() => (wrapped ?? inner).Dispose();
        }
    }
}
