namespace Yard
{
    public partial struct Hero
    {
        /// <summary>A field of the game's own, which does not travel.</summary>
        internal long Steps;
    }
}
