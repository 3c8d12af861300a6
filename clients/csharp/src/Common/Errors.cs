#nullable enable
using System;

namespace Afterimage
{
    /// <summary>The base of the errors that end a connection, or keep one from opening.</summary>
    public class AfterimageException : Exception
    {
        /// <summary>Makes an error with a message, and any cause.</summary>
        public AfterimageException(string message, Exception? cause = null) : base(message, cause) { }
    }

    /// <summary>One end closed the connection on purpose.</summary>
    public sealed class DisconnectException : AfterimageException
    {
        internal DisconnectException(string reason) : base($"disconnected: {reason}") => Reason = reason;

        /// <summary>The text to show, such as that of a kick.</summary>
        public string Reason { get; }
    }

    /// <summary>The server did not let the client join.</summary>
    public sealed class RefusedException : AfterimageException
    {
        internal RefusedException(int status, string reason) : base($"the server refused: {reason}")
        {
            Status = status;
            Reason = reason;
        }

        /// <summary>
        /// The HTTP status: 403 from Authenticate, 409 for another version, 503 when full or stopping.
        /// </summary>
        public int Status { get; }

        /// <summary>The text to show.</summary>
        public string Reason { get; }
    }

    /// <summary>The server sent what no server of this version writes, or more than the client may hold.</summary>
    public sealed class ProtocolException : AfterimageException
    {
        internal ProtocolException(string message) : base(message) { }

        internal static ProtocolException Malformed(string what) =>
            new($"the server sent a packet that cannot be decoded: {what}");
    }

    /// <summary>The server answered a request with an error, which is the message. The connection carries on.</summary>
    public sealed class RequestException : AfterimageException
    {
        internal RequestException(string message) : base(message) { }
    }
}
