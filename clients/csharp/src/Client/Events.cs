#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;

namespace Afterimage
{
    /// <summary>Has the game's copy of something that an update changes.</summary>
    internal interface IPublisher
    {
        /// <summary>Brings the copy up to date. All do this before any event is raised.</summary>
        void Refresh();
    }

    /// <summary>
    /// Calls the game's handlers. One that throws does not keep the others from their events: its error waits for the
    /// end.
    /// </summary>
    internal sealed class Callbacks
    {
        private readonly List<Exception> errors = new();
        public bool IsUpdating { get; private set; }

        public void Begin()
        {
            if (IsUpdating)
            {
                throw new InvalidOperationException("Update was called from within Update, or on two threads at once");
            }
            IsUpdating = true;
        }

        public void Fail(Exception error) => errors.Add(error);

        public void Raise<T>(Action<T>? handler, T argument)
        {
            try
            {
                handler?.Invoke(argument);
            }
            catch (Exception error)
            {
                Fail(error);
            }
        }

        public void End()
        {
            IsUpdating = false;
            if (errors.Count == 0) return;
            Exception error = errors.Count == 1 ? errors[0] : new AggregateException(errors);
            errors.Clear();
            ExceptionDispatchInfo.Throw(error);
        }
    }
}
