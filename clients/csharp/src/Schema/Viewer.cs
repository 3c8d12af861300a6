#nullable enable

namespace Afterimage
{
    /// <summary>
    /// A viewer is a client's relation to one entity. It decides which fields the client receives, and how they are
    /// rounded. The first three are the audiences.
    /// </summary>
    internal static class Viewer
    {
        public const int Stranger = 0;
        public const int Owner = 1;
        public const int Teammate = 2;

        /// <summary>Watches the owner, and receives the same.</summary>
        public const int Spectator = 3;

        /// <summary>This and the next, a teammate, have asked to predict the entity.</summary>
        public const int PredictingStranger = 4;

        /// <summary>By viewer, the audience that receives the same fields.</summary>
        public static readonly int[] Audiences = { Stranger, Owner, Teammate, Owner, Stranger, Teammate };

        public static bool Receives(int viewer, Field field) => field.Audience switch
        {
            "owner" => Audiences[viewer] == Owner,
            "others" => Audiences[viewer] != Owner,
            "team" => Audiences[viewer] != Stranger,
            _ => field.Audience.Length == 0,
        };
    }
}
